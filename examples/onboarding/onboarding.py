"""Plays HR, the manager and the operator, and starts the robot in between."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pdf

import worktray


def run_robot(*arguments: str) -> None:
    sys.stdout.flush()
    subprocess.run([sys.executable, Path(__file__).with_name("robot.py"), *arguments], check=False)


with tempfile.TemporaryDirectory() as folder, worktray.connect(url := f"{folder}/work.db", worker="person") as tray:
    print("HR adds Ada's contract.")
    contract = Path(folder, "contract.pdf")
    contract.write_bytes(pdf.write({"Name": "Ada Example", "Role": "accountant", "Start": "1 March"}))
    hire = tray.create_queue("onboarding").add({"team": "Finance"}, name="HIRE-1", files=[contract])
    run_robot(url)

    (waiting,) = tray.questions("managers")
    print(f"No robot runs, and the manager is asked: {waiting.question.text}")
    waiting.approve({"laptop": "15 inch"}, note="Welcome!")
    run_robot(url, "--crash")

    while hire.refresh().status == "in_progress":
        time.sleep(0.1)
    print(f"The robot has died. The item is {hire.status}, inside {hire.open_steps}.")
    print("An operator finds the order in the shop, and says so.")
    retry = hire.retry(done={"order laptop": "PO-4711"})
    run_robot(url)
    print(f"The item is a {retry.refresh().status}: {retry.result}")
