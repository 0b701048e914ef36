"""A user's photo, and how an edit of its 8-bit RGB view is saved with all else kept.

Alpha, depth and the colour profile stay. Of the metadata only a few harmless EXIF tags do, so that no
location, and no thumbnail that still wears the glasses, is passed on.
"""

import io
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps

from byeglasses.errors import BadImageError
from byeglasses.faces.photos import Pixels, decode, open_image, swap_red_and_blue, to_rgb
from byeglasses.files import write_bytes

_Tag = ExifTags.Base
_KEPT = (_Tag.Make, _Tag.Model, _Tag.DateTime, _Tag.Artist, _Tag.Copyright)
_KEPT_INNER = (_Tag.DateTimeOriginal, _Tag.OffsetTimeOriginal)
_PLAIN = ("L", "LA", "RGB", "RGBA")
# By Pillow's name for a format: the modes that it holds, and how it is saved.
_FORMATS: dict[str, tuple[tuple[str, ...], dict[str, object]]] = {
    "JPEG": (("L", "RGB", "CMYK"), {"quality": 95, "subsampling": 0}),
    "PNG": (_PLAIN, {"compress_level": 1}),
    "TIFF": ((*_PLAIN, "CMYK"), {}),
    "WEBP": (("RGB", "RGBA"), {"lossless": True, "exact": True, "method": 0, "quality": 20}),
    "HEIF": (("L", "RGB", "RGBA"), {"quality": 90}),
    "BMP": (("L", "RGB"), {}),
    "PPM": (("L", "RGB"), {}),
}
_LOSSLESS_HEIF: dict[str, object] = {"quality": -1, "chroma": 444, "matrix_coefficients": 0}
_SRGB = ImageCms.createProfile("sRGB")


def format_of(path: Path) -> str:
    name = Image.registered_extensions().get(path.suffix.lower())
    if name not in _FORMATS:
        raise BadImageError(f"{path.name} must end in .jpg, .png, .webp, .tif or .heic")
    return name


class Original:
    def __init__(self, image: Image.Image, content: bytes = b"") -> None:
        """`image` is upright. `content` is its file, where it has one."""
        if image.format != "MPO" and getattr(image, "n_frames", 1) > 1:  # a phone's MPO adds only previews
            raise BadImageError("it has several frames or pages, and only one would be kept")
        self._content, self._exif = content, image.getexif()
        self._profile = image.info.get("icc_profile")
        if image.has_transparency_data and not image.mode.startswith("I"):
            image = image.convert("LA" if image.mode in ("L", "LA") else "RGBA")
        elif image.mode not in ("L", "RGB", "CMYK", "F") and not image.mode.startswith("I"):
            image = image.convert("RGB")  # a palette has no room for new colours
        self._image = image

    @classmethod
    def read(cls, path: Path) -> "Original":
        content = path.read_bytes()
        return cls(open_image(content), content)

    @classmethod
    def of(cls, image: Image.Image) -> "Original":
        return cls(ImageOps.exif_transpose(image))

    @cached_property
    def pixels(self) -> Pixels:
        return to_rgb(self._through_profile(self._image, "RGB"))

    def edited(self, after: Pixels) -> Image.Image:
        """In the photo's own mode. Only the pixels in which `after` differs from `pixels` are new."""
        if self._image.mode == "RGB":
            return Image.fromarray(after)
        changed, new = (after != self.pixels).any(2), Image.fromarray(after)
        if self._image.mode.startswith("I"):
            grey = np.asarray(new.convert("L")).astype(np.uint16) * 257
            return Image.fromarray(np.where(changed, grey, np.asarray(self._image)).astype(np.uint16))
        new = self._through_profile(new, "CMYK").convert(self._image.mode)
        if self._image.has_transparency_data:
            new.putalpha(self._image.getchannel("A"))
        result = Image.composite(new, self._image, Image.fromarray(changed))
        result.info = {}
        return result

    def save(self, path: Path, after: Pixels) -> None:
        name, untouched = format_of(path), after is self.pixels
        if untouched and name == "JPEG" and self._content.startswith(b"\xff\xd8"):
            orientation = self._stored.getexif().get(_Tag.Orientation)
            content = _with_exif_only(self._content, self._kept_exif(orientation))
        elif name in ("PNG", "TIFF") and (deep := self._deep()) is not None:
            content = self._encode_deep(deep, after, name)
        else:
            content = self._encode(self.edited(after), name, untouched)
        write_bytes(path, content)

    @property
    def _stored(self) -> Image.Image:
        return Image.open(io.BytesIO(self._content))  # its header alone is read

    def _through_profile(self, image: Image.Image, mode: str) -> Image.Image:
        """Between RGB and the photo's inks, if it has inks and a profile that says what they look like."""
        if self._image.mode != "CMYK" or not self._profile:
            return image
        inks = io.BytesIO(self._profile)
        source, target = (_SRGB, inks) if mode == "CMYK" else (inks, _SRGB)
        try:
            return ImageCms.profileToProfile(image, source, target, outputMode=mode) or image
        except ImageCms.PyCMSError as error:
            raise BadImageError("its colour profile does not fit its inks") from error

    def _kept_exif(self, orientation: int | None = None) -> bytes:
        kept, inner = Image.Exif(), self._exif.get_ifd(ExifTags.IFD.Exif)
        kept.update({tag: self._exif[tag] for tag in _KEPT if isinstance(self._exif.get(tag), str)})
        if shot := {tag: inner[tag] for tag in _KEPT_INNER if isinstance(inner.get(tag), str)}:
            kept[ExifTags.IFD.Exif] = shot
        if orientation:
            kept[_Tag.Orientation] = orientation
        return kept.tobytes() if kept else b""

    def _encode(self, image: Image.Image, name: str, untouched: bool) -> bytes:
        (modes, options), profile, out = _FORMATS[name], self._profile, io.BytesIO()
        if image.mode not in modes:
            see_through = image.has_transparency_data and image.getchannel("A").getextrema()[0] != 255
            if see_through and "RGBA" not in modes:
                raise BadImageError(f"it has transparency, which {name} cannot hold: save it as PNG")
            profile = profile if image.mode == "RGBA" else None  # one for grey or inks no longer applies
            image = self._through_profile(image, "RGB")
            image = image.convert("RGBA") if see_through else Image.fromarray(to_rgb(image))
        options = _LOSSLESS_HEIF if untouched and name == "HEIF" else options
        image.save(out, name, icc_profile=profile, exif=self._kept_exif(), **options)
        return out.getvalue()

    def _deep(self) -> np.ndarray | None:
        """The samples of a 16-bit photo, upright. Pillow reads only 8 bits of a colour one."""
        if self._image.mode.startswith("I"):
            return np.asarray(self._image).astype(np.uint16)
        if not self._content or self._image.mode == "CMYK":
            return None
        stored = self._stored
        if stored.format not in ("PNG", "TIFF") or ";16" not in str(stored.tile[0].args):  # type: ignore[attr-defined]
            return None
        samples = decode(self._content)
        if stored.format == "TIFF":  # OpenCV turns these itself
            return samples
        planes = [Image.fromarray(plane) for plane in cv2.split(samples)]
        for plane in planes:
            plane.getexif()[_Tag.Orientation] = stored.getexif().get(_Tag.Orientation, 1)
        return np.dstack([np.asarray(ImageOps.exif_transpose(plane)) for plane in planes])

    def _encode_deep(self, deep: np.ndarray, after: Pixels, name: str) -> bytes:
        if deep.ndim == 2:
            deep = np.asarray(self.edited(after))
        else:
            changed = (after != self.pixels).any(2)
            deep[changed, :3] = after[changed].astype(np.uint16) * 257
        if name == "PNG":
            kinds, blocks = [cv2.IMAGE_METADATA_ICCP], [np.frombuffer(self._profile or b"", np.uint8)]
            return cv2.imencodeWithMetadata(".png", swap_red_and_blue(deep), kinds, blocks)[1].tobytes()
        import tifffile

        out, colour = io.BytesIO(), "rgb" if deep.ndim == 3 else "minisblack"
        tifffile.imwrite(out, deep, photometric=colour, iccprofile=self._profile, compression="zlib")
        return out.getvalue()


def _with_exif_only(jpeg: bytes, exif: bytes) -> bytes:
    """The same coded pixels, with no other metadata and none of what phones append after them."""
    parts, at = [jpeg[:2], b"\xff\xe1" + (len(exif) + 2).to_bytes(2) + exif if exif else b""], 2
    while (marker := jpeg[at + 1]) != 0xDA:  # until the scan starts
        if jpeg[at] != 0xFF or marker in (0xFF, 0):  # padding
            at += 1
            continue
        segment = jpeg[at : at + 2 + int.from_bytes(jpeg[at + 2 : at + 4])]
        # Of the application segments, these three say what the colours mean.
        if marker < 0xE0 or segment[4:].startswith((b"ICC_PROFILE", b"Adobe", b"JFIF\0")):
            parts.insert(1 if marker == 0xE0 else len(parts), segment)
        at += len(segment)
    return b"".join(parts) + jpeg[at:].partition(b"\xff\xd9")[0] + b"\xff\xd9"
