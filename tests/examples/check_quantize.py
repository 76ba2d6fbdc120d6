"""Runs examples/quantize on each device, and checks it against the same steps in NumPy."""

import argparse
import importlib.util
import re
import subprocess
import sys
import tempfile
from pathlib import Path

SKIPPED = 77

try:
    import numpy as np
    from PIL import Image
except ImportError as error:
    print(f"skipped: {error}")
    sys.exit(SKIPPED)

COLOURS = 16
STEPS = 20


def nearest(pixels, palette):
    distances = [np.square(pixels - colour).sum(axis=1) for colour in palette]
    return np.argmin(distances, axis=0)


def k_means(pixels):
    """The demo's steps in float64, with plain means in place of its sums of offsets."""
    palette = np.empty((COLOURS, 3))
    gap = np.full(len(pixels), np.inf)
    for colour in palette:
        colour[:] = pixels[np.argmax(gap)]
        gap = np.minimum(gap, np.square(pixels - colour).sum(axis=1))
    for _ in range(STEPS):
        choice = nearest(pixels, palette)
        for i in np.unique(choice):
            palette[i] = pixels[choice == i].mean(axis=0)
    return palette


def rms(a, b):
    return np.sqrt(np.mean(np.square(a - b)))


def read_pixels(path):
    return np.asarray(Image.open(path).convert("RGB"), dtype=np.float64).reshape(-1, 3)


class Demo:
    """The program on one device, run in a scratch folder."""

    def __init__(self, program, device, folder):
        self.command = [program.resolve(), "--device", device]
        self.folder = folder
        self.output = folder / "quantized.png"

    def attempt(self, *arguments):
        self.output.unlink(missing_ok=True)
        command = [str(word) for word in (*self.command, *arguments)]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True)

    def palette(self, *arguments):
        """Runs the program, which must succeed, and returns the palette that it printed."""
        done = self.attempt(*arguments)
        assert done.returncode == 0, done.stdout + done.stderr
        codes = re.findall(r"#([0-9a-f]{6})", done.stdout)
        return np.array([list(bytes.fromhex(code)) for code in codes], dtype=np.float64)


def check_photograph(demo, photo, pixels, expected):
    # JPEG decoders differ by a level or two, which can change the first colours picked and so the
    # whole palette. A lossless copy gives both sides the same pixels.
    Image.open(photo).convert("RGB").save(demo.folder / "photo.png")
    palette = demo.palette("photo.png", "-k", COLOURS, "-s", STEPS)
    used = expected[np.unique(nearest(pixels, expected.round()))]
    assert palette.shape == used.shape, f"{len(palette)} colours, but NumPy has {len(used)}"
    worst = np.abs(palette - used).max()
    assert worst <= 1, f"the palette is {worst:.2f} levels from NumPy's:\n{palette}\n{used}"
    assert np.array_equal(read_pixels(demo.output), palette[nearest(pixels, palette)])

    # From the file itself, the result must be as good as NumPy's.
    demo.palette(photo.resolve(), "-k", COLOURS, "-s", STEPS)
    assert Image.open(demo.output).size == Image.open(photo).size
    error = rms(read_pixels(demo.output), pixels)
    numpy_error = rms(expected[nearest(pixels, expected)], pixels)
    assert error <= 1.05 * numpy_error + 1, f"error {error:.2f}, but NumPy's is {numpy_error:.2f}"
    return f"within {worst:.2f} levels of NumPy's palette; error {error:.2f} ({numpy_error:.2f})"


def check_own_picture(demo):
    palette = demo.palette("-s", 2)
    assert len(palette) == COLOURS
    assert np.array_equal(np.unique(read_pixels(demo.output), axis=0), np.unique(palette, axis=0))


def check_few_colours_are_kept(demo):
    """With more colours than the picture has, most clusters are empty and nothing may change."""
    grey = np.array([[0, 0, 0, 90], [0, 0, 255, 90]], dtype=np.uint8)
    alpha = np.arange(8, dtype=np.uint8).reshape(2, 4) * 36
    with_alpha = np.dstack([grey, 255 - grey, grey // 2, alpha])
    for levels, colours in [(grey, 3), (with_alpha, 3), (with_alpha[:1, :1, :3], 1)]:
        picture = Image.fromarray(levels)
        picture.save(demo.folder / "small.png")
        assert len(demo.palette("small.png", "-s", 2)) == colours
        result = Image.open(demo.output)
        assert np.array_equal(result.convert("RGBA"), picture.convert("RGBA")), picture.mode


def check_errors(demo):
    (demo.folder / "notes.png").write_text("not a picture")
    (demo.folder / "cut.png").write_bytes((demo.folder / "photo.png").read_bytes()[:2000])
    for arguments, cause in [
        (["absent.jpg"], "'absent.jpg': No such file"),
        (["notes.png"], "PNG or JPEG picture from 'notes.png'"),
        (["cut.png"], "PNG or JPEG picture from 'cut.png'"),
        (["a.png", "b.png"], "one picture"),
        (["-k", "0"], "from 1 to 256, not '0'"),
        (["-k", "8x"], "not '8x'"),
        (["--steps"], "--steps needs a value"),
        (["--fast"], "unknown option --fast"),
        (["-o", "out.jpg"], "must end in .png"),
        (["-d", "abacus"], "abacus"),
        (["small.png", "-s", "0", "-o", "absent/out.png"], "cannot write 'absent/out.png'"),
    ]:
        done = demo.attempt(*arguments)
        assert done.returncode == 1 and cause in done.stderr, f"{arguments}: {done.stderr}"
        assert not demo.output.exists()


def sample_photo():
    """scikit-learn's photograph, found without importing scikit-learn."""
    package = importlib.util.find_spec("sklearn")
    if package is None:
        print("skipped: no photograph was given, and scikit-learn is not installed")
        sys.exit(SKIPPED)
    return Path(package.origin).parent / "datasets" / "images" / "china.jpg"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("photo", type=Path, nargs="?", help="default: scikit-learn's china.jpg")
    parser.add_argument("--device", action="append", help="default: cpu, webgpu and cuda")
    options = parser.parse_args()
    photo = options.photo or sample_photo()
    pixels = read_pixels(photo)

    expected = None
    for device in options.device or ["cpu", "webgpu", "cuda"]:
        with tempfile.TemporaryDirectory() as folder:
            demo = Demo(options.program, device, Path(folder))
            complaint = demo.attempt("absent.png").stderr
            if "is unavailable" in complaint:
                print(f"{device}: skipped: {complaint.strip()}")
                continue
            if expected is None:
                expected = k_means(pixels)
            summary = check_photograph(demo, photo, pixels, expected)
            check_own_picture(demo)
            check_few_colours_are_kept(demo)
            check_errors(demo)
            print(f"{device}: passed: {summary}")
    return SKIPPED if expected is None else 0


if __name__ == "__main__":
    sys.exit(main())
