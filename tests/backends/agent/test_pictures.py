"""Pictures and scans among the materials, and files that gave no text."""

import base64
import io
import random

import pytest
from PIL import Image

from squad_core.documents.reader_process import Kind
from squad_core.documents.reading import draw
from tests.backends.agent.agents import begin, job
from tests.documents.documents import pdf, saved
from tests.model_server import calls
from tests.providers import connect, serve
from tests.repositories import write

PAPER = Image.new("RGB", (300, 400), "white")
