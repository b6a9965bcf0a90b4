import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "month_end" / "month_end.py"


def test_the_example_pays_each_invoice_once_and_writes_one_report(url, tray, tmp_path):
    def run():
        return subprocess.run([sys.executable, EXAMPLE, url], cwd=tmp_path, capture_output=True, text=True, check=True)

    assert run().stdout.splitlines() == [
        "Added 12 invoices.",
        "Paid 11 of 12 invoices, 4092.29 in all. The report is march-report.csv.",
    ]
    (report,) = tray.queue("reports").find(status="success")
    lines = report.read_file("march-report.csv").decode().splitlines()
    assert "INV-104,failed_business,1,there is nothing to pay" in lines
    assert "INV-107,success,2,R-INV-107" in lines

    assert run().stdout.splitlines() == ["Added 0 invoices.", "No report was written. No item is waiting."]
    assert sum(robot.items_done for robot in tray.robots()) == 14
