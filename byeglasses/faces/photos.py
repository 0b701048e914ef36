"""Photos as upright 8-bit RGB arrays, and the codecs of the stored tables."""

import io
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from byeglasses.errors import BadImageError
from byeglasses.files import write_bytes

Pixels = np.ndarray  # (height, width, channels) uint8, RGB

SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff", ".pgm", ".ppm"})
MAX_PIXELS = 150_000_000
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "PPM")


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
    except (OSError, ValueError, SyntaxError) as error:
        raise BadImageError("not a readable image") from error


def read_photo(content: bytes) -> Pixels:
    image = open_image(content)
    if image.mode.startswith("I"):  # Pillow clips 16-bit grey instead of scaling it
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return np.array(image.convert("RGB"))


def encode(pixels: Pixels, suffix: str = ".png") -> bytes:
    """Grey, RGB or RGBA. JPEG keeps full colour resolution, since frames are a pixel or two wide."""
    options = []
    if suffix == ".jpg":
        options = [cv2.IMWRITE_JPEG_QUALITY, 95]
        options += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    return cv2.imencode(suffix, _swap_red_and_blue(pixels), options)[1].tobytes()


def decode(content: bytes) -> Pixels:
    """The inverse of `encode`. Users' files go through `read_photo`."""
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise BadImageError("a stored image is damaged; run `dvc checkout --force`")
    return _swap_red_and_blue(pixels)


def write_photo(path: Path, pixels: Pixels) -> None:
    write_bytes(path, encode(pixels, path.suffix))


def _swap_red_and_blue(pixels: Pixels) -> Pixels:
    if pixels.ndim == 2:
        return pixels
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR if pixels.shape[2] == 3 else cv2.COLOR_RGBA2BGRA)
