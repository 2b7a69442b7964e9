import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

import partwise as pw
from partwise.io.images import find_images, select_images

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 9, 3), np.uint8)
DEEP = np.random.default_rng(0).integers(0, 4096, (6, 9, 3), np.uint16)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("mode", ["RGB", "P"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_comes_upright(orientation, mode, name, tmp_path):
    image = Image.fromarray(PIXELS).convert(mode)
    image.getexif()[274] = orientation
    image.save(tmp_path / name, exif=image.getexif())
    np.testing.assert_array_equal(
        pw.read_image(tmp_path / name), ImageOps.exif_transpose(image).convert("RGB")
    )


def test_deep_images_keep_every_bit(tmp_path):
    (tmp_path / "rgb.png").write_bytes(imagecodecs.png_encode(DEEP))
    (tmp_path / "rgba.png").write_bytes(imagecodecs.png_encode(np.dstack([DEEP, DEEP[..., 0] * 0 + 65535])))
    tifffile.imwrite(tmp_path / "lzw.TIF", DEEP, compression="lzw")
    tifffile.imwrite(tmp_path / "planes.tif", np.moveaxis(DEEP, 2, 0), imagej=True, metadata={"axes": "CYX"})
    for path in find_images(tmp_path):
        np.testing.assert_array_equal(pw.read_image(path), DEEP)
    for name, grey in ("grey.png", DEEP[..., 0]), ("float.tif", DEEP[..., 0] / np.float32(7)):
        Image.fromarray(grey).save(tmp_path / name)
        np.testing.assert_array_equal(pw.read_image(tmp_path / name), np.dstack([grey] * 3))


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_transparent_parts_are_white(name, tmp_path):
    Image.fromarray(np.uint8([[[9, 9, 9, 0], [9, 9, 9, 255]]])).save(tmp_path / name)
    assert pw.read_image(tmp_path / name)[0, :, 0].tolist() == [255, 9]


def test_refusals_name_the_file_and_the_cause(tmp_path):
    Image.new("1", (20_000, 15_000)).save(tmp_path / "huge.png")
    tifffile.imwrite(tmp_path / "stack.tif", np.zeros((5, 6, 9), np.uint8))
    Image.fromarray(PIXELS).save(tmp_path / "cut.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "cut.png").read_bytes()[:100])
    (tmp_path / "text.jpg").write_text("no picture")
    causes = {
        "huge.png": "--max-pixels",
        "stack.tif": "5 planes",
        "cut.png": "truncated",
        "text.jpg": "damaged",
    }
    for name, cause in causes.items():
        with pytest.raises(pw.InputError, match=f"{name}.*{cause}"):
            pw.read_image(tmp_path / name)
    assert Image.MAX_IMAGE_PIXELS is not None


def test_finding_and_selecting(tmp_path):
    for name in "b.JPG", "sub/a.png", "._b.JPG", ".cache/c.png", "notes.txt":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    paths = find_images(tmp_path)
    assert paths == [tmp_path / "b.JPG", tmp_path / "sub/a.png"]
    (tmp_path / "list.txt").write_text("\r\nSUB\\a \r\n")
    assert select_images(paths, tmp_path / "list.txt") == paths[1:]
    (tmp_path / "list.txt").write_text("b.jpg\nc")
    with pytest.raises(pw.InputError, match='lists "c"'):
        select_images(paths, tmp_path / "list.txt")


def test_published_formats(data_folder):
    images = {path.name: pw.read_image(path) for path in find_images(data_folder / "files/image_formats")}
    assert all(image.shape[2] == 3 for image in images.values())
    assert [images[name].max() for name in ("grey16.tif", "grey16.png", "rgb16.tif")] == [694, 65535, 39661]
    for orientation in range(2, 9):
        turned, first = (images[f"exif_orientation_{n}.jpg"][::10, ::10] for n in (orientation, 1))
        assert np.abs(turned.astype(int) - first).mean() < 5
