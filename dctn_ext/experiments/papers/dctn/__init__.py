"""The DCTN paper: a tree-structured network on scalograms, at several training ratios and across severities."""

from dctn_ext.experiments.papers.dctn.case_one import comparisons, omega, ratios
from dctn_ext.experiments.papers.dctn.case_two import cross_severity
from dctn_ext.experiments.papers.dctn.introduction import introduce
from dctn_ext.experiments.papers.dctn.open_readings import compare_readings
from dctn_ext.experiments.papers.dctn.signals import show_signals
from dctn_ext.experiments.papers.study import Paper, Study

PAPER = Paper(
    "dctn",
    "The DCTN paper's experiments",
    [
        Study("signals", "Signals and scalograms (Figs. 4 and 5)", show_signals),
        Study("ratios", "Case one: training ratios by condition (Table 4)", ratios),
        Study("omega", "Case one: the weight of the tree's loss (Fig. 8)", omega),
        Study("comparisons", "Case one: nine comparisons (Fig. 9)", comparisons),
        Study("cross-severity", "Case two: unseen severities (Tables 5 and 6, Figs. 10 and 11)", cross_severity),
        Study("readings", "What the paper leaves open", compare_readings),
    ],
    introduce,
)
