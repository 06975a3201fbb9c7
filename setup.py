"""Map `projects/insulator` to the package `insulator`, and `configs/` and `results/` into it."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages("projects"), "insulator.configs", "insulator.results"],
    package_dir={"": "projects", "insulator.configs": "configs", "insulator.results": "results"},
    package_data={
        "insulator": ["py.typed", "weights/*", "datasets/get/splits/*/*.txt", "*/page/*"],
        "insulator.configs": ["**/*.py"],
        "insulator.results": ["*.npz", "costs.json", "README.md"],
    },
    include_package_data=False,
)
