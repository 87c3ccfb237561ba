import sys
from pathlib import Path

from support.build import LIBRARY, native_only, succeed


@native_only
def test_pythons_nvtx_package():
    client = Path(__file__).with_name("nvtx_client.py")
    result = succeed([sys.executable, client], NVTX_INJECTION64_PATH=LIBRARY, PYTHONUTF8=1)
    assert result.stdout.splitlines() == [
        "1 mark -",
        "2 block engine",
        "2 étape -",
        "4 - -",
        "4 - engine",
        "2 apart engine",
        "4 - engine",
    ]
