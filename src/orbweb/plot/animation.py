"""An animated GIF, with a frame for each part."""

import io
from collections.abc import Sequence

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from orbweb.plot.parts import Part
from orbweb.plot.picture import Picture
from orbweb.progress import report

DPI = 90
SAMPLED = 8  # frames, from which the colours of all are chosen
TITLE = 0.3  # inches


def frames_of(picture: Picture, parts: Sequence[Part], seconds: float) -> bytes:
    """Every frame has the first one's layout and one table of colours, so that nothing but the data moves."""
    width, height = picture.size
    frames = []
    places = None
    for number, (quantity, part) in enumerate(zip(picture.quantities, parts, strict=True), 1):
        report(f"drawing frame {number} of {len(parts)}")
        figure = Figure((width, height + TITLE), DPI, layout=picture.layout)
        canvas = FigureCanvasAgg(figure)
        ax = figure.add_subplot()
        picture.bar(picture.paint(ax, quantity, part.hotspots))
        ax.set_title(part.title or "", parse_math=False, loc="left")
        picture.explain(ax)
        if places is not None:
            figure.set_layout_engine("none")
            for each, place in zip(figure.axes, places, strict=True):
                each.set_position(place)
        canvas.draw()
        places = places or [each.get_position(original=True) for each in figure.axes]
        frames.append(Image.frombytes("RGBA", canvas.get_width_height(), bytes(canvas.buffer_rgba())).convert("RGB"))
    some = frames[:: -(-len(frames) // SAMPLED)]
    sheet = Image.frombytes(
        "RGB", (some[0].width, some[0].height * len(some)), b"".join(each.tobytes() for each in some)
    )
    palette = sheet.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1)
    first, *others = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    content = io.BytesIO()
    first.save(content, "GIF", save_all=True, append_images=others, duration=round(1000 * seconds), loop=0)
    return content.getvalue()
