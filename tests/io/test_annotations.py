import json
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

import partwise as pw
from partwise.io.annotations.classes import Classes
from partwise.io.annotations.drawings import decode_runs
from partwise.io.annotations.legends import read_legend
from partwise.io.annotations.read import Conventions, read_annotations
from partwise.io.images import find_images

MASK = np.uint8([[0, 0, 1, 1], [2, 2, 255, 1]])
COLOURS = np.full((256, 3), 155, np.uint8)
COLOURS[:3] = (60, 16, 152), (132, 41, 246), (110, 193, 228)
NAMED = [["sky", "sky", "tree", "tree"], ["wet road", "wet road", None, "tree"]]


@pytest.fixture
def read(tmp_path):
    """Write the `files` under labels/, and return each image's mask as class names."""

    def read(files, source="labels", shape=(2, 4), images=("a.jpg", "b.jpg"), **options):
        for name, content in files.items():
            path = tmp_path / "labels" / name
            path.parent.mkdir(exist_ok=True, parents=True)
            if isinstance(content, np.ndarray | Image.Image):
                (Image.fromarray(content) if isinstance(content, np.ndarray) else content).save(path)
            else:
                path.write_text(content if isinstance(content, str) else json.dumps(content))
        paths = [tmp_path / "images" / name for name in images]
        found = read_annotations(tmp_path / source, paths, tmp_path / "images", Conventions(**options))
        names = found.classes.names
        return [
            [[names.get(index) for index in row] for row in paint(shape).tolist()]
            for paint in found.painters.values()
        ]

    return read


def paletted(indices, colours):
    image = Image.fromarray(np.uint8(indices))
    image.putpalette(colours.tobytes())
    return image


@pytest.mark.parametrize(
    "mask",
    [
        MASK,
        paletted(MASK, COLOURS),
        np.dstack([MASK] * 3),
        np.where(MASK == 255, 65535, MASK.astype(np.uint16)),
    ],
)
def test_index_masks(read, mask):
    assert read({"A_mask.PNG": mask, "classes.txt": "Name\n\nsky\n tree \nwet road\n"}) == [NAMED]


def test_colour_masks_agree_whatever_their_palettes(read):
    files = {"a.png": COLOURS[MASK], "b.png": paletted(255 - MASK, COLOURS[::-1])}
    first, second = read(files, unlabelled="#9B9B9B")
    assert first == second == [["#3c1098"] * 2 + ["#8429f6"] * 2, ["#6ec1e4", "#6ec1e4", None, "#8429f6"]]
    legend = "#3C1098 sky\n#8429F6 tree\n#6EC1E4 wet road\n#9B9B9B Unlabelled"
    assert read({"legend.txt": legend}) == [NAMED, NAMED]


def test_truth_takes_the_models_classes_by_colour_name_or_index(read):
    known = Classes({5: "sky", 6: "tree", 7: "wet road"}, {5: 0x3C1098, 6: 0x8429F6, 7: 0x6EC1E4})
    assert read({"a.png": np.dstack([COLOURS[MASK], np.uint8(MASK < 255) * 255])}, known=known) == [NAMED]
    assert read({"a.png": np.where(MASK < 255, MASK + 5, MASK)}, known=known) == [NAMED]
    assert read({"a.png": MASK, "classes.txt": "SKY\nTree\nwet  road"}, known=known) == [NAMED]


def test_black_and_white_are_two_classes(read):
    assert read({"a.png": np.uint8([[0, 255]])}, shape=(1, 2)) == [[["#000000", "#ffffff"]]]


def test_scribbles_on_zero_are_not_guessed_at(read):
    scribbles = np.zeros((1, 40), np.uint8)
    scribbles[0, :2] = 1, 2
    with pytest.raises(pw.InputError, match="--unlabelled 0"):
        read({"a.png": scribbles}, shape=(1, 40))
    assert read({}, shape=(1, 40), unlabelled="0")[0][0][:3] == ["1", "2", None]
    assert read({}, shape=(1, 40), unlabelled="none")[0][0][:3] == ["1", "2", "0"]


def test_repeated_stems_go_by_their_folders(read):
    masks = read({"x/a.png": MASK * 0, "y/a.png": MASK * 0 + 1}, images=("y/a.jpg", "x/a.jpg"))
    assert [mask[0][0] for mask in masks] == ["1", "0"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.png": MASK.T}, r"a.png is 2 x 4 pixels, but .*a.jpg is 4 x 2"),
        ({"a.png": MASK, "classes.txt": "sky\ntree"}, "holds 2, which the legend lacks"),
        ({"a.png": COLOURS[MASK], "classes.txt": "sky\ntree"}, "gives no colours"),
        ({"a.jpg": MASK}, "is a JPEG"),
        ({"a.png": MASK, "a_mask.png": MASK}, "both"),
        ({"a.png": MASK.astype(np.uint16) * 200}, "from 0 to 254"),
        ({"c.png": MASK}, "nothing in"),
        ({"a.json": '{"shapes": [{'}, "a.json cannot be read"),
        ({"a.json": {"shapes": [{"points": []}]}}, "lacks the entry 'label'"),
        ({"a.json": {"shapes": [], "imageHeight": 9, "imageWidth": 9}}, "is 9 x 9 pixels"),
    ],
)
def test_faults_are_named(read, files, message):
    with pytest.raises(pw.InputError, match=message):
        read(files)


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("zone 2\nsky", [(0, None), (1, None)]),
        ("__ignore__\nzone 2\nsky", [(0, None), (1, None)]),
        ("My classes\n\nid;name\n3;zone 2\n1;sky\n;", [(3, None), (1, None)]),
        ('"zone 2",3\r\n"sky",1', [(3, None), (1, None)]),
        ("name,r,g,b\nzone 2,0,0,1\nsky,1,0,0", [(None, 1), (None, 65536)]),
        ("0 0 1\tzone 2\n1 0 0\tsky", [(None, 1), (None, 65536)]),
        ("# label:color_rgb:parts:actions\nzone 2:0,0,1::\nsky:1,0,0::", [(None, 1), (None, 65536)]),
        ("3=zone 2\n1 = sky", [(3, None), (1, None)]),
        ("3.0,zone 2,#000001,checked\n1.0,sky,#010000,", [(3, 1), (1, 65536)]),
        ("3 #000001 zone 2\n1 #010000 sky", [(3, 1), (1, 65536)]),
        ("3,0,0,1,zone 2\n1,1,0,0,sky", [(3, 1), (1, 65536)]),
    ],
)
def test_legends_as_people_write_them(text, keys, tmp_path):
    (tmp_path / "legend.txt").write_text(text)
    assert read_legend(tmp_path / "legend.txt") == [("zone 2", *keys[0]), ("sky", *keys[1])]


def test_labelme_shapes(read):
    shapes = [
        {"label": "Sky", "shape_type": "rectangle", "points": [[29, 9], [0, 0]]},
        {"label": "sky", "shape_type": "line", "points": [[0, 25], [10, 25]]},
        {"label": "sun", "shape_type": "circle", "points": [[20, 5], [23, 5]]},
        {"label": "hill", "points": [[15, 29], [29, 29], [29, 15]]},
        {"label": "__ignore__", "shape_type": "point", "points": [[3, 3]]},
    ]
    (mask,) = read({"a.json": {"shapes": shapes}}, shape=(30, 30), background="rest")
    places = (8, 8), (26, 5), (5, 22), (27, 27), (3, 3), (18, 18)
    assert [mask[y][x] for y, x in places] == ["Sky", "Sky", "sun", "hill", None, "rest"]


def test_coco_polygons_and_runs(read):
    notes = [
        {"category_id": 9, "area": 2, "segmentation": {"size": [2, 4], "counts": [1, 1, 1, 1, 4]}},
        {"category_id": 4, "area": 4, "segmentation": [[0, 0, 1, 0, 1, 1, 0, 1]]},
        {"category_id": 7, "area": 3, "segmentation": {"size": [2, 4], "counts": _packed([4, 1, 1, 2])}},
    ]
    content = {
        "images": [{"id": 5, "file_name": "C:\\photos\\b.jpg", "height": 2, "width": 4}],
        "categories": [{"id": 4, "name": "sky"}, {"id": 7, "name": "tree"}, {"id": 9, "name": "wet road"}],
        "annotations": [note | {"image_id": 5} for note in notes],
    }
    assert read({"coco.json": content}, "labels/coco.json") == [NAMED]


def _packed(runs):
    text = ""
    for place, run in enumerate(runs):
        value = run - (runs[place - 2] if place > 2 else 0)
        while not -16 <= value < 16:
            text, value = text + chr(80 + value % 32), value // 32
        text += chr(48 + value % 32)
    return text


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=40)))
def test_run_lengths_decode(mask):
    runs = [0] * int(mask[0, 0]) + [len(list(run)) for _, run in groupby(mask.T.ravel())]
    np.testing.assert_array_equal(decode_runs(_packed(runs), *mask.shape), mask)


@given(st.text("0123456789,; #abF\n", max_size=30))
def test_any_legend_is_read_or_refused(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "legend.txt"
    path.write_text(text)
    try:
        entries = read_legend(path)
    except pw.InputError:
        return
    assert all(entry.name and entry[1:] != (None, None) for entry in entries)


@pytest.mark.parametrize(
    ("images", "sources", "agreement"),
    [
        (
            "coco_rle_stuff/images",
            ["coco_rle_stuff/panoptic_examples.json", "coco_rle_stuff/panoptic_coco_detection_format.json"],
            1,
        ),
        (
            "voc_palette/JPEGImages",
            ["voc_palette/SegmentationClass", "labelme_json", "coco_polygons/annotations.json"],
            0.96,
        ),
    ],
)
def test_published_exports_of_the_same_regions_agree(images, sources, agreement, data_folder):
    folder = data_folder / "files/annotations"
    paths, masks, known = find_images(folder / images), [], Classes()
    for source in sources:
        found = read_annotations(folder / source, paths, folder / images, Conventions(known=known))
        masks.append(
            np.concatenate([found.painters[path](pw.read_image(path).shape).ravel() for path in paths])
        )
        known = found.classes
    for mask in masks[1:]:
        assert np.mean(mask != 255) > 0.4
        assert np.mean((mask == masks[0])[mask != 255]) >= agreement
