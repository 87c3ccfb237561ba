"""The expected accounts are CUDA 13.0's. This takes out what another toolkit changes."""

import re

from support.build import CUDA_VERSION


def _step(title):
    return rf"(?m)^{title}.*\n(  .*\n)*"


# By the first version of tools/dev matrix that has it.
SINCE = {
    (12, 6): [
        r"(?<=cuCtxCreate)_v\d",
        r"  resource 21 .*\n",
        r" (parent|green|multiprocessors|cig|source|numa)=\S+",
        _step(r"with\(CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT"),
        _step("cuGraph(Add|Remove)Dependencies"),
    ],
    (12, 8): [
        r" count=\d+(?= runtime)",
        r" recording\S+( result=\d+| time=\d+)",
        _step("(batchFrom|cuMemcpy3DBatchAsync)"),
    ],
    (13, 0): [
        r"(?<=BatchAsync)_v2",
        r" managed=\d",
        r"(?m)(?<=category=\d) domain\S+$",
        r"  resource 2[23] .*\n",
        _step("cuCtxSynchronize_v2"),
    ],
}
# The headers' invalid ids may be zero.
IN_LATER_TOOLKITS = [r"(?:(?<=stream-)|(?<=context-))(invalid|zero)"]


def within_toolkit(account):
    for version, patterns in SINCE.items():
        for pattern in patterns if version > CUDA_VERSION else []:
            account = re.sub(pattern, "", account)
    for pattern in IN_LATER_TOOLKITS if CUDA_VERSION > (13, 0) else []:
        account = re.sub(pattern, "", account)
    return account
