"""Map `projects/insulator` to the package `insulator`, and `configs/` into it."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages("projects"), "insulator.configs"],
    package_dir={"": "projects", "insulator.configs": "configs"},
    package_data={
        "insulator": ["py.typed", "weights/*", "datasets/get/splits/*/*.txt", "inspection/reports/page/*"],
        "insulator.configs": ["**/*.py"],
    },
    include_package_data=False,
)
