import matplotlib
import pytest

from socialtom import InputError, style


@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("SVG", b"<?xml"), ("pdf", b"%PDF")]
)
def test_a_plot_saves_as_the_same_bytes_every_time(tmp_path, suffix, start):
    first, second = (
        style.save(style.axes(), tmp_path / f"{name}.{suffix}").read_bytes() for name in "ab"
    )
    assert first.startswith(start)
    assert first == second


@pytest.mark.parametrize("name", ["$x_1$", r"$\nosuch$", r"a\$b$"])
def test_names_are_drawn_as_typed(tmp_path, name):
    ax = style.axes()
    ax.set_title(style.plain(name))
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        assert f">{name}</text>" in style.save(ax, tmp_path / "a.svg").read_text()


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.png, \.svg or \.pdf"):
        style.save(style.axes(), tmp_path / "a.doc")
