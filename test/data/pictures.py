# RUN: %python %s %t
"""Pictures, and folders of them, read as Pillow reads them."""

import struct
import zlib
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, PngImagePlugin
from reading import check, copier, png, rejects, write
from support import run

random = np.random.default_rng(0)
RGBA = Image.fromarray(random.integers(0, 256, (5, 7, 4), "u1"))
RGB = RGBA.convert("RGB")
MODES = ["L", "LA", "RGB", "RGBA"]


def pixels(path):
    return f"{{file: {path}, as: pixels}}"


def saved(image, path, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)
    return path


def compare(path, modes=MODES):
    image = ImageOps.exif_transpose(Image.open(path)).convert("RGBA")
    for mode in modes:
        # Pillow rounds grey to a whole number.
        expected = np.reshape(image.convert(mode), (-1, len(mode)))
        check(pixels(path), expected / 255, tolerance=0.51 / 255 if "L" in mode else 0)


for mode in ["1", "P", *MODES]:
    compare(saved(RGBA.convert(mode), "a.png"))
compare(saved(RGB.quantize(4), "a.png", bits=2, transparency=1))
compare(saved(RGB, "a.png", transparency=RGB.getpixel((0, 0))))
deep = random.integers(0, 65536, (5, 7), "u2")
check(pixels(saved(Image.fromarray(deep), "a.png")), deep.reshape(-1, 1) / 65535)
check(pixels("a.png"), np.round(deep.reshape(-1, 1) / 257), "u8")
# Two by two grey pixels, interlaced: the passes hold one, one and two.
check(pixels(write("a.png", png(2, 2, zlib.compress(b"\0\1\0\2\0\3\4"), interlaced=True))), [1, 2, 3, 4], "u8")

# Two builds of libjpeg may round differently.
for mode, options in [("L", {}), ("RGB", {}), ("RGB", {"progressive": True}), ("CMYK", {})]:
    expected = Image.open(saved(RGB.convert(mode), "a.jpg", **options)).convert("RGB")
    check(pixels("a.jpg"), np.reshape(expected, (-1, 3)), "u8", tolerance=1)
for orientation in range(1, 9):
    exif = Image.Exif()
    exif.endian = "<>"[orientation % 2]
    exif[0x0112] = orientation
    compare(saved(RGB, "a.png", exif=exif), ["RGB"])
    upright = ImageOps.exif_transpose(Image.open(saved(RGB, "a.jpg", exif=exif)))
    check(pixels("a.jpg"), np.reshape(upright, (-1, 3)), "u8", tolerance=1)
check("{file: a.jpg, as: coordinates}", [[(x + 0.5) / 5, (y + 0.5) / 7] for y in range(7) for x in range(5)])

# The other places in which Pillow finds an orientation.
exif[0x0112] = 6
XMP = '<x:xmpmeta><rdf:Description tiff:Orientation="8"/></x:xmpmeta>'
profile = f"\nexif\n{len(exif.tobytes())}\n{exif.tobytes().hex(chr(10), -12)}\n"
for key, text, packed in [
    ("Raw profile type exif", profile, False),
    ("Raw profile type exif", profile, True),
    ("exif", exif.tobytes(), False),
    ("XML:com.adobe.xmp", PngImagePlugin.iTXt(XMP), True),
    ("XML:com.adobe.xmp", "<tiff:Orientation>5</tiff:Orientation>", False),
]:
    texts = PngImagePlugin.PngInfo()
    texts.add_text(key, text, packed)
    assert ImageOps.exif_transpose(Image.open(saved(RGB, "a.png", pnginfo=texts))).size == (5, 7)
    compare("a.png", ["RGB"])
for options in [{"exif": exif}, {"xmp": XMP.encode()}, {"exif": exif, "xmp": XMP.encode()}]:
    compare(saved(RGBA, "a.webp", lossless=True, **options), ["RGBA"])
    upright = ImageOps.exif_transpose(Image.open(saved(RGB, "a.jpg", **options)))
    check(pixels("a.jpg"), np.reshape(upright, (-1, 3)), "u8", tolerance=1)

# The other formats, whatever their names say.
LARGE = RGB.resize((70, 50))
for kind, modes in {"BMP": ["1", "L", "P", "RGB"], "GIF": ["L", "P"], "PPM": ["L", "RGB"], "WEBP": ["RGB"]}.items():
    for mode in modes:
        compare(saved(LARGE.convert(mode), "b.jpg", format=kind), ["RGB"])
    rejects(pixels(write("bad.jpg", Path("b.jpg").read_bytes()[:-40])), "image is damaged", 3)
for name in ["a.gif", "a.webp"]:
    compare(saved(RGB, name, save_all=True, append_images=[RGB.rotate(180)]), ["RGB"])
check(pixels(saved(Image.fromarray(deep), "a.pgm")), deep.reshape(-1, 1) / 65535)
check(pixels(write("a.pgm", b"P5 # white is 100\n2 1\n100\n\x19\x64")), [[0.25], [1]])

whole = bytearray(Path(saved(RGB, "a.png")).read_bytes())
whole[60] ^= 1
rejects(pixels(write("bad.png", whole)), "bad.png: the PNG is damaged", 3)
rejects(pixels(write("bad.jpg", Path("a.jpg").read_bytes()[:-20])), "bad.jpg: the JPEG is damaged", 3)
HDR = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 8\n" + struct.pack(">BBH", 2, 2, 8) + bytes([136, 129] * 4)
check(pixels(write("a.hdr", HDR)), np.full((8, 3), 129 / 128))
rejects(pixels(write("bad.hdr", HDR[:-2])), "bad.hdr: the HDR image is damaged", 3)

# Folders.
sizes = {"cat/1.png": (6, 4), "cat/2.PNG": (31, 17), "cat/more/0.png": (3, 2), "dög/a.jpeg": (40, 3)}
for name, size in sizes.items():
    saved(Image.fromarray(random.integers(0, 256, (*size[::-1], 3), "u1")), f"pets/{name}", format="PNG")
for stray in [".DS_Store", "README.txt", "cat/._1.png", "cat/Thumbs.db", "__MACOSX/cat/1.png", ".git/x.png"]:
    write(f"pets/{stray}", "stray")


def resized(name):
    planes = Image.open(f"pets/{name}").split()
    return [np.array(plane.convert("F").resize((6, 4), Image.Resampling.BILINEAR)) for plane in planes]


IMAGES, LABELS = "{folder: pets, as: images}", {"folder": "pets", "as": "labels"}
expected = np.array([resized(name) for name in sizes])
check(IMAGES, expected / 255, tolerance=1e-6)
check(IMAGES, expected, "u8", tolerance=0.5001)
check(IMAGES, np.einsum("nchw,c->nhw", expected, [0.299, 0.587, 0.114]) / 255, tolerance=1e-6)
check("{folder: pets/cat/more, as: images}", expected[2:3] / 255, tolerance=1e-6)
check("{file: pets/cat/2.PNG, as: image}", expected[1:2] / 255, tolerance=1e-6)
check(LABELS, [0, 0, 0, 1], "i32")
rejects("{folder: pets, as: labels}", "neither the weights nor data.train name its classes")
check("{folder: pets, as: labels, classes: [dög, emu, cat]}", [2, 2, 2, 0], "i32")
rejects("{folder: pets, as: labels, classes: [cat]}", "pets: 'dög' is an unknown class")
rejects("{folder: pets/dög, as: labels}", "has no sub-folders")
rejects("{folder: absent, as: labels}", "cannot read absent: No such file")
rejects(IMAGES, "images need the shape [batch, channels, height, width]", 6, 4, 3)


def warnings(source):
    return run(copier("f32", 4, 6), "infer", "--input", f"x={source}").stderr


assert "pictures are stretched to 6 x 4, such as pets/" in warnings(IMAGES)
assert not warnings("{folder: pets, as: images, fit: stretch}") + warnings("pets/cat/more/0.png")
for share in [1, 0.875]:
    grey = Image.open("pets/cat/2.PNG").getchannel(0).convert("F")
    cropped = ImageOps.fit(grey, (6, 4), Image.Resampling.BILINEAR, bleed=(1 - share) / 2)
    saved(grey.convert("L"), "grey.png")
    check(f"{{file: grey.png, as: image, fit: crop, crop: {share}}}", np.array([cropped]) / 255, tolerance=1e-5)
rejects("{folder: pets, as: images, crop: 0.9}", "'crop' goes with 'fit: crop'")

saved(RGB, "pets/dög/no ending", format="BMP")
write("pets/dög/notes.txt", "BMW drivers")
check(LABELS, [0, 0, 0, 1, 1], "i32")
saved(RGB, "pets/cat/3.tiff")
assert "warning: left out 1 files" in warnings(IMAGES) and "pets/cat/3.tiff" in warnings(IMAGES)
write("pets/cat/4.png", "")
rejects(IMAGES, "pets/cat/4.png: not a PNG, JPEG, WebP, BMP, GIF, binary PPM, HDR or OpenEXR image; it is empty", 4, 6)
Path("pets/emu").mkdir()
rejects(LABELS, "pets/emu has no pictures")
Path("pets/emu/loop").symlink_to("..")
rejects(LABELS, "is a link to a folder that is already read")
