"""Packs csrc/ into the wheel as dctn_ext/csrc. Nothing is compiled here: the kernels build on first use."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages(include=["dctn_ext*"]), "dctn_ext.csrc"],
    package_dir={"dctn_ext.csrc": "csrc"},
    package_data={
        "dctn_ext": ["py.typed", "**/*.csv", "**/templates/*"],
        "dctn_ext.csrc": ["**/*.h", "**/*.cuh", "**/*.cpp", "**/*.cu"],
    },
    include_package_data=False,
)
