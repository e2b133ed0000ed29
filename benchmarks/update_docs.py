"""Write the tables of results.json into the README and the docs: python benchmarks/update_docs.py [--check]"""

import re
import sys

from shared import REPOSITORY_ROOT, format_table, load_results

TABLE_BLOCK = re.compile(r"(<!-- results: ([\w-]+) -->\n)(?:\|.*\n)*")


def build_headline_table(results):
    """The README's table: rows of the accuracy tables, with a column for plates."""
    own = {row[0]: row[1:] for row in results["accuracy"]}
    peers = {row[0]: row[1:] for row in results["peer-accuracy"]}
    plates = {row[0]: row[1] for row in results["plates"]}
    header, *_ = results["peer-accuracy"]
    return [
        [*header, "Plates"],
        ["rare-ocr", *own["default"], plates["rare-ocr"]],
        ["RapidOCR (PP-OCRv6 small)", *peers["RapidOCR"], plates["RapidOCR"]],
    ]


def main():
    results = load_results()
    results["headline"] = build_headline_table(results)

    def format_block(match):
        header, *rows = results[match[2]]
        return match[1] + format_table(header, rows)

    for path in [REPOSITORY_ROOT / "README.md", *(REPOSITORY_ROOT / "docs").glob("*.md")]:
        text = path.read_text("utf-8")
        updated = TABLE_BLOCK.sub(format_block, text)
        if updated == text:
            continue
        if "--check" in sys.argv:
            sys.exit(f"{path.name} differs from results.json; run python benchmarks/update_docs.py")
        path.write_text(updated, "utf-8")


if __name__ == "__main__":
    main()
