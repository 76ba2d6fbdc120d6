"""Lists Plait's devices, and for each missing back end the reason and a remedy."""

import argparse
import sys

import plait


def describe(status: plait.DeviceStatus) -> str:
    """What to say of a device after its name."""
    if not status.available:
        return status.reason.removeprefix(f"{status.name} is ")
    has_float64 = plait.Device(status.name).supports(plait.float64)
    return status.description + ("" if has_float64 else "; no float64")


def main() -> None:
    """Exits with status 1 if PLAIT_DEVICE names a device that cannot be used."""
    argparse.ArgumentParser(prog="python -m plait", description=__doc__).parse_args()
    try:
        print(f"Plait {plait.__version__}\n\nDevices:")
        for status in plait.list_devices():
            print(f"  {status.name:10}{describe(status)}")
        print(f"\nDefault: {plait.default_device()} (set PLAIT_DEVICE to choose another)")
    except (plait.DeviceError, OSError, ValueError) as error:
        sys.exit(f"\nplait: {error}")


if __name__ == "__main__":
    main()
