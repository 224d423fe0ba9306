"""dctn diagnose"""

from argparse import Namespace
from functools import partial

import numpy as np

from dctn_ext.analysis.diagnosis import Diagnosis, diagnose, model_rate
from dctn_ext.analysis.page import Page
from dctn_ext.cli.batch import Telling, check_report, run_batch
from dctn_ext.data import Geometry, Recording
from dctn_ext.experiments.batch import Batch
from dctn_ext.training.model_file import load_predictor
from dctn_ext.training.predictor import Predictor
from dctn_ext.training.runtime import pick_device

Judgement = tuple[Diagnosis, np.ndarray]


def run(arguments: Namespace) -> int:
    check_report(arguments.report, [arguments.model, *arguments.files])
    geometry = None if arguments.geometry is None else Geometry.parse(arguments.geometry)
    predictor = load_predictor(arguments.model, "cpu")  # each worker moves it to a GPU of its own
    model_rate(predictor)  # one message for the model rather than one for each file
    explain = partial(_explain, predictor, arguments.rpm, geometry)
    judge = partial(_judge, predictor, arguments.rpm, geometry)
    batch = Batch(judge, explain, arguments.channel, arguments.fs, predictor.channel)
    return run_batch(batch, _tell, arguments)


def _judge(predictor: Predictor, rpm: float | None, geometry: Geometry | None, recording: Recording) -> Judgement:
    predictor.pipeline.to(pick_device())
    diagnosis = diagnose(predictor, recording, rpm, geometry)
    return diagnosis, diagnosis.over_time


def _explain(
    predictor: Predictor, rpm: float | None, geometry: Geometry | None, recording: Recording, judgement: Judgement
) -> Page:
    from dctn_ext.analysis.report.recording import diagnosis_page  # matplotlib is slow to import

    return diagnosis_page(predictor, recording, *judgement, rpm, geometry)


def _tell(judgement: Judgement) -> Telling:
    diagnosis = judgement[0]
    verdict = diagnosis.verdict
    steps = " > ".join(f"{step.node} {step.probability:.1%}" for step in diagnosis.steps)
    windows = f"{diagnosis.windows} window{'s' * (diagnosis.windows > 1)}"
    line = f"{verdict}, confidence {diagnosis.confidence:.1%} ({steps}; {windows})"
    return Telling(verdict, diagnosis.confidence, line, diagnosis.to_json())
