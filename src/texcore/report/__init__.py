"""Results as text, tables, CSV, JSON and HTML."""

from texcore.report._csv import quoted as quoted
from texcore.report._csv import unescaped as unescaped
