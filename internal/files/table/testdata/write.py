"""Writes the Parquet files here, of made-up values. Needs pyarrow, pandas and the duckdb program."""

import datetime as dt
import subprocess
import uuid
from decimal import Decimal
from math import inf, nan

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

moment = dt.datetime(1969, 3, 1, 12, 30, 45, 250000)
point = pa.struct([("x", pa.uint32()), ("tags", pa.list_(pa.string()))])
columns = {
    "text": pa.array(["NA", None, "é"]),
    "u8": pa.array([255, None, 0], pa.uint8()),
    "u32": pa.array([2**32 - 1, None, 0], pa.uint32()),
    "u64": pa.array([2**64 - 5, None, 2**63], pa.uint64()),
    "i64": pa.array([-(2**63), None, 2**53 + 1]),
    "flag": pa.array([True, None, False]),
    "half": pa.array(np.array([-1.5, 0, 2**-24], np.float16), mask=np.array([False, True, False])),
    "single": pa.array([0.25, None, -inf], pa.float32()),
    "double": pa.array([nan, None, inf]),
    "decimal": pa.array([Decimal("-0.050"), None, Decimal("12345678901234567890123.400")], pa.decimal128(30, 3)),
    "binary": pa.array([b"\xff\xfe\x00\x80", None, b"abc"]),
    "fixed": pa.array([b"\xff\x00", None, b"ab"], pa.binary(2)),
    "uuid": pa.array([uuid.UUID("f81d4fae-7dec-41d0-a765-00a0c91e6bf6").bytes, None, bytes(16)], pa.uuid()),
    "date": pa.array([moment.date(), None, dt.date(2024, 2, 29)]),
    "clock": pa.array([moment.time(), None, dt.time(0)], pa.time32("ms")),
    "local": pa.array([moment, None, dt.datetime(2024, 3, 1)], pa.timestamp("ns")),
    "instant": pa.array([moment, None, dt.datetime(2024, 3, 1)], pa.timestamp("ms", "UTC")),
    "category": pa.array(["b", None, "b"]).dictionary_encode(),
    "nothing": pa.nulls(3),
    "list": pa.array([[1.5, None], None, []]),
    "lists": pa.array([[[1], [], None, [2, 3]], None, [[]]]),
    "map": pa.array([[(1, moment.date()), (2, None)], None, []], pa.map_(pa.int32(), pa.date32())),
    "point": pa.array([{"x": 2**32 - 1, "tags": ["a", "b"]}, None, {"x": None, "tags": []}], point),
    "points": pa.array([[{"x": 1, "tags": ["a"]}, None, {"x": 2, "tags": None}], None, []], pa.list_(point)),
}
small = dict(store_schema=False, write_statistics=False)
pq.write_table(pa.table(columns), "pyarrow.parquet", **small)
pq.write_table(pa.table(columns), "pyarrow-plain.parquet", use_dictionary=False, data_page_version="2.0", row_group_size=2, **small)
pq.write_table(pa.table(columns).select(["text", "local"]), "int96.parquet", use_deprecated_int96_timestamps=True, **small)
pd.DataFrame({"text": ["a", "b", "c"]}, index=[7, 2, 4]).to_parquet("pandas.parquet")
subprocess.run(["duckdb", "-c", """COPY (SELECT 'a' AS text, 18446744073709551615::UBIGINT AS u64, -1.20::DECIMAL(4, 2) AS narrow,
    100::DECIMAL(18, 0) AS whole, INTERVAL '14 months 3 days 4.5 seconds' AS span, TIME '01:02:03.000004' AS clock,
    TIMESTAMP '2024-03-01 12:30:45' AS local, 'f81d4fae-7dec-41d0-a765-00a0c91e6bf6'::UUID AS uuid, 'y'::ENUM('x', 'y') AS choice,
    '{"a": [1, 2]}'::JSON AS json, MAP {'k': [1, 2]} AS map, {'b': {'c': 1}} AS nest) TO 'duckdb.parquet'"""], check=True)
