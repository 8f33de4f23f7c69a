"""Reports and exports are sent to other people, so these functions cut each absolute path down to its last part.

A path's folders name the user and their machine. What the path pointed at is still identified by its frozen hash.
"""

import re
from pathlib import Path

from jobs.ledger.places import CUT, replaced
from jobs.reports.summary_types import ExperimentSummary

# A folder's name may hold spaces, so the folders run to the last slash before the line or the quotation ends.
_FOLDERS = re.compile(r"""(?<![^\s"'`=(\[{,:])(~\w*)?/(?=\S)(([^\n"'`]|["'`](?=\w))*/)?""")


def shortened(text: str) -> str:
    """Cut the paths in a setting, in a message or in a user's code."""
    text = re.sub(rf"(?<![\w/]){re.escape(str(Path.home()))}(?![\w.-])", "~", text)
    if text.startswith(("/", "~/")) and "\n" not in text:
        return CUT + text.rstrip("/").rpartition("/")[2]
    return _FOLDERS.sub(CUT, text)


def without_paths(summary: ExperimentSummary) -> ExperimentSummary:
    """Cut the paths wherever one can be: in any setting of the spec or label of a sweep, and in the job's error."""
    spec, varied, grids, job = replaced(
        [summary["spec"], summary["varied"], summary["grids"], summary["job"]], shortened
    )
    return {**summary, "spec": spec, "varied": varied, "grids": grids, "job": job}
