"""Photos as upright 8-bit RGB arrays, and the codecs of the stored tables."""

import io
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps
from pillow_heif import register_heif_opener

from byeglasses.errors import BadImageError
from byeglasses.files import write_bytes

Pixels = np.ndarray  # (height, width, channels) uint8, RGB

SUFFIXES = {
    ".jpg",
    ".jpeg",
    ".jfif",
    ".png",
    ".webp",
    ".tif",
    ".tiff",
    ".heic",
    ".heif",
    ".bmp",
    ".pgm",
    ".ppm",
}
MAX_PIXELS = 150_000_000
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "PPM", "HEIF")

register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def is_photo(name: str) -> bool:
    return Path(name).suffix.lower() in SUFFIXES


def open_image(content: bytes) -> Image.Image:
    """Decode a user's file, turned as its EXIF says, in the mode it was saved in."""
    too_large = f"larger than the limit of {MAX_PIXELS // 10**6} megapixels"
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(content), formats=_FORMATS)
            if image.width * image.height > MAX_PIXELS:
                raise BadImageError(too_large)
            ImageOps.exif_transpose(image, in_place=True)
            return image
    except Image.DecompressionBombError as error:
        raise BadImageError(too_large) from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise BadImageError("not a readable image") from error


def read_photo(content: bytes) -> Pixels:
    return to_rgb(open_image(content))


def to_rgb(image: Image.Image) -> Pixels:
    if image.mode == "F":
        raise BadImageError("its samples are floating point; save it with 8 or 16 bits")
    if image.mode.startswith("I"):  # Pillow clips 16-bit grey instead of scaling it
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return np.array(image if image.mode == "RGB" else image.convert("RGB"))


def encode(pixels: Pixels, suffix: str = ".png") -> bytes:
    """Grey, RGB or RGBA. JPEG keeps full colour resolution, since frames are a pixel or two wide."""
    options = []
    if suffix == ".jpg":
        options = [cv2.IMWRITE_JPEG_QUALITY, 95]
        options += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    return cv2.imencode(suffix, swap_red_and_blue(pixels), options)[1].tobytes()


def decode(content: bytes) -> Pixels:
    """The inverse of `encode`. Users' files go through `read_photo`."""
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise BadImageError("a stored image is damaged; run `dvc checkout --force`")
    return swap_red_and_blue(pixels)


def write_photo(path: Path, pixels: Pixels) -> None:
    write_bytes(path, encode(pixels, path.suffix))


def swap_red_and_blue(pixels: Pixels) -> Pixels:
    if pixels.ndim == 2:
        return pixels
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR if pixels.shape[2] == 3 else cv2.COLOR_RGBA2BGRA)
