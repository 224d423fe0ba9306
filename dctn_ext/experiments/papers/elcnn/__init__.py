"""The ELCNN paper: how well one linear convolution and S-GAP diagnose, and what each layer learns."""

from dctn_ext.experiments.papers.elcnn.accuracies import own_classes, spectra_quest
from dctn_ext.experiments.papers.elcnn.introduction import introduce
from dctn_ext.experiments.papers.elcnn.kernels import contributions, decision, kernel_history, kernel_spectra
from dctn_ext.experiments.papers.elcnn.layers import layer_outputs
from dctn_ext.experiments.papers.elcnn.reductions import compare_envelopes, pooling
from dctn_ext.experiments.papers.elcnn.sizes import sweep
from dctn_ext.experiments.papers.elcnn.variants import compare_variants
from dctn_ext.experiments.papers.study import Paper, Study

PAPER = Paper(
    "elcnn",
    "The ELCNN paper's experiments",
    [
        Study("accuracy", "ELCNN and a traditional 1-D CNN (Table 3)", own_classes),
        Study("spectra-quest", "Faults at three speeds (Table 4)", spectra_quest),
        Study("sweep", "Kernel size and count (Table 2)", sweep),
        Study("pooling", "The effect of pooling (Fig. 2)", pooling),
        Study("feature-maps", "What each layer passes on (Tables 5 to 8, Figs. 3 to 14)", layer_outputs),
        Study("kernels", "Each kernel's spectrum (Fig. 16)", kernel_spectra),
        Study("grad-cam", "Grad-CAM contributions and maps (Eq. 6, Table 9)", contributions),
        Study("variants", "Bias, activations and depth (Table 10, Figs. 17 and 18)", compare_variants),
        Study("envelopes", "Upper, Hilbert and S-GAP envelopes (Figs. 19 and 20)", compare_envelopes),
        Study("epochs", "The kernels over the epochs (Fig. 21)", kernel_history),
        Study("confidences", "Confidences and probabilities (Fig. 22)", decision),
    ],
    introduce,
)
