"""Onboards a new colleague. The handler runs from the top each time, and each step is done once."""

import os
import sys

import pdf

import worktray

LAPTOP = {"type": "object", "properties": {"laptop": {"enum": ["13 inch", "15 inch"]}}, "required": ["laptop"]}


def onboard(item: worktray.HeldItem) -> object:
    hire = item.remember("read contract", lambda: read_contract(item))
    if "manager" not in item.approvals:
        question = f"May {hire['Name']} start as {hire['Role']} on {hire['Start']}?"
        return item.ask_approval("manager", question, of="managers", form=LAPTOP, timeout="5d")
    account = item.once("create account", lambda: create_account(hire["Name"]))
    order = item.once("order laptop", lambda: order_laptop(item.approvals["manager"].value["laptop"]))
    return {"account": account, "order": order}


def read_contract(item: worktray.HeldItem) -> dict[str, str]:
    print("  Robot: reads the contract", flush=True)
    return pdf.read(item.read_file("contract.pdf"))


def create_account(name: str) -> str:
    account = name.lower().replace(" ", ".")
    print(f"  Robot: creates the account {account}", flush=True)
    return account


def order_laptop(size: str) -> str:
    print(f"  Robot: orders a {size} laptop, as PO-4711", flush=True)
    if "--crash" in sys.argv:
        os._exit(1)  # the order is placed, and the robot dies before it can say so
    return "PO-4711"


if __name__ == "__main__":
    with worktray.connect(sys.argv[1], worker="robot") as tray:
        tray.queue("onboarding").process(onboard, lease=2)
