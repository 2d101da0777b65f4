import re

from harness.audit.case import examiner_kinds
from tests.support import ROOT


def test_the_format_page_lists_every_receipt_kind_or_links_to_the_page_that_does():
    page = (ROOT / "docs/format.md").read_text()
    pointers = page.partition("The others,")[2].partition("\n\n")[0]
    text = page + "".join((ROOT / "docs" / name).read_text() for name in re.findall(r"\]\(([^)#]+)", pointers))
    kinds = {kind.__struct_config__.tag for examiner in examiner_kinds() for kind in examiner.tables.values()}
    assert "action/1" in kinds
    assert {kind for kind in kinds if f"`{kind}`" not in text} == set()
