"""Joins the C++ blocks of a page into a program: the first is its head, and the rest its main.

usage: extract_guide.py PAGE OUTPUT
"""

import re
import sys
from pathlib import Path

page, output = map(Path, sys.argv[1:])
head, *body = re.findall(r"```cpp\n(.*?)```", page.read_text(), re.DOTALL)
check = "return pl::sum(bins).item<int>() == 2 * x.size() ? 0 : 1;"
output.write_text(f"{head}int main() {{\n{''.join(body)}{check}\n}}\n")
