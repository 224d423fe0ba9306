"""The papers' experiments: each paper is a package with a list of studies, which `reproduce` runs on any data set."""

from dctn_ext.experiments.papers.reproduction import Reproduction, load_paper, reproduce

__all__ = ["Reproduction", "load_paper", "reproduce"]
