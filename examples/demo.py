"""Trains on the made-up tickets, starts the gRPC server, and shows calls with their answers."""

import json
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tagindex import Items
from tagindex.api import Encoded, Ingested, Neighbours
from tagindex.client import Client
from tagindex.hits import Hits

TICKETS = Path(__file__).with_name("tickets.jsonl")
TAGINDEX = [sys.executable, "-m", "tagindex"]

CALLS = {
    "Tags from text alone:": [
        'client.predict("My credit card was charged twice for one invoice", top_k=3)',
        'client.predict("The Android app is very slow to load", top_k=3)',
    ],
    "Tags that an item lacks, given those it has:": [
        'client.complete("The parcel never came, I want my money back", [["shipping"]], top_k=2)',
    ],
    "The text's binary code, and every tag within the model's Hamming radius of it:": [
        'client.encode("I forgot my password and cannot log in")',
        'client.lookup("I forgot my password and cannot log in")',
    ],
    "A new item is tagged as it is stored, and can be searched at once:": [
        'client.ingest(Items.of(["T-900"], ["The courier never delivered my parcel"]))',
        'client.search(id="T-900", top_k=3)',
    ],
    "A new name for a tag holds from the next call, with no retraining:": [
        'client.rename_tag("login", "sign-in")',
        'client.predict("The password reset link has expired", top_k=1)',
    ],
}


@contextmanager
def serving(folder):
    """The server's address, once it is ready."""
    command = [*TAGINDEX, "serve", folder, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            log = ""
            for line in server.stderr:
                if '"serving"' in line:
                    break
                log += line
            else:
                sys.exit(f"The server did not start:\n{log}")
            yield json.loads(line)["grpc"]
        finally:
            server.terminate()


def lines(answer, client):
    match answer:
        case Hits():
            return [f"{h.tag:12} score {h.score:.2f}  distance {h.distance}" for h in answer[0]]
        case Ingested(_, suggested):
            return lines(suggested, client)
        case Encoded(_, codes):
            return [codes.tobytes().hex()]
        case Neighbours(_, found):
            texts = client.get([item.id for item in found])[0].content
            rows = zip(found, texts, strict=True)
            return [f"{item.id:6} distance {item.distance}  {text}" for item, text in rows]
    return []


def main():
    print(f"The support tickets in examples/{TICKETS.name} are made up.")
    print("The first run also compiles tagindex's kernels, which can take a minute.")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "tickets"
        print(f"\n$ tagindex train tickets examples/{TICKETS.name}", flush=True)
        subprocess.run([*TAGINDEX, "train", folder, TICKETS, "--table"], check=True)
        print("\n$ tagindex serve tickets --port 0", flush=True)
        with serving(folder) as address, Client(address) as client:
            print(f'>>> client = Client("{address}")')
            for caption, calls in CALLS.items():
                print(f"\n# {caption}")
                for call in calls:  # What is shown is what runs.
                    answer = eval(call, {"client": client, "Items": Items})
                    print(f">>> {call}", *lines(answer, client), sep="\n    ")
    print("\nNext, with your own file: .venv/bin/tagindex train DIR FILE")


if __name__ == "__main__":
    main()
