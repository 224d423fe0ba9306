"""dctn diagnose"""

import json
from argparse import Namespace
from dataclasses import asdict

from dctn_ext.analysis.diagnosis import Diagnosis, diagnose, model_rate
from dctn_ext.cli.printing import BAD_INPUT, INPUT_ERRORS, describe, plain, print_error, print_note
from dctn_ext.cli.summaries import about_clipping
from dctn_ext.data import read_recording
from dctn_ext.training.model_file import load_predictor


def run(arguments: Namespace) -> int:
    predictor = load_predictor(arguments.model)
    model_rate(predictor)  # one message for the model rather than one for each file
    status = 0
    for file in arguments.files:
        try:
            recording = read_recording(file, arguments.channel, arguments.fs, preferred_channel=predictor.channel)
            diagnosis = diagnose(predictor, recording)
        except INPUT_ERRORS as error:
            status = BAD_INPUT
            print_error(error)
            if arguments.json:
                print(json.dumps({"file": file, "error": describe(error)}), flush=True)
            continue
        if recording.clipped:
            print_note(about_clipping(recording))
        if arguments.json:
            read = {"channel": recording.channel, "fs": recording.fs, "clipped": recording.clipped}
            line = json.dumps({"file": file, **asdict(diagnosis), **read})
        else:
            line = plain(f"{file}: {_in_words(diagnosis)}")
        print(line, flush=True)
    return status


def _in_words(diagnosis: Diagnosis) -> str:
    severity = "" if diagnosis.severity is None else f", severity {diagnosis.severity}"
    steps = " > ".join(f"{step.node} {step.probability:.1%}" for step in diagnosis.steps)
    windows = f"{diagnosis.windows} window{'s' * (diagnosis.windows > 1)}"
    return f"{diagnosis.type}{severity}, confidence {diagnosis.confidence:.1%} ({steps}; {windows})"
