"""A law workflow of two branches, each of which is a job."""

import os

import law
from law.job.base import BaseJobFileFactory

law.contrib.load("htcondor")
Config = BaseJobFileFactory.Config


class Squares(law.htcondor.HTCondorWorkflow):
    def create_branch_map(self) -> dict[int, int]:
        return {0: 3, 1: 4}

    def output(self) -> law.LocalFileTarget:
        return law.LocalFileTarget(f"$RESULTS/square{self.branch}")

    def run(self) -> None:
        self.output().dump(f"{self.branch_data ** 2} in {os.environ['ROOST_JOB_ID']}", formatter="text")

    def htcondor_output_directory(self) -> law.LocalDirectoryTarget:
        return law.LocalDirectoryTarget("$RESULTS")

    def htcondor_use_local_scheduler(self) -> bool:
        return True

    def htcondor_job_config(self, config: Config, job_num: int, branches: list[int]) -> Config:
        config.custom_content.append(("getenv", "true"))
        return config
