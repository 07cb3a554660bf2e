"""dlt's scd2 merge into DuckDB: with_dlt.py jsonl FILE | parquet FILE | api URL | export

It is tuned, unless `--defaults` comes last.
"""

import sys

import dlt

SCD2 = {"disposition": "merge", "strategy": "scd2"}
BATCH = 10_000
TIME = "scraped_at"  # left out, or every row would be a new version


def from_jsonl(path):
    import orjson

    def batches():
        with open(path, "rb") as file:
            while lines := file.readlines(BATCH * 200):
                rows = [orjson.loads(line) for line in lines]
                for row in rows:
                    del row[TIME]
                yield rows

    return dlt.resource(batches, name="items", write_disposition=SCD2)


def from_parquet(path):
    from dlt.sources.helpers.transform import add_row_hash_to_table
    from pyarrow import parquet

    # dlt hashes no Arrow rows by itself; this is the way that its manual gives.
    disposition = SCD2 | {"row_version_column_name": "row_hash"}
    table = parquet.read_table(
        path, columns=[n for n in parquet.read_schema(path).names if n != TIME]
    )
    resource = dlt.resource([table], name="items", write_disposition=disposition)
    return resource.add_map(add_row_hash_to_table("row_hash"))


def from_api(url):
    from dlt.sources.rest_api import rest_api_source

    endpoint = {
        "path": "api",
        "data_selector": "items",
        "paginator": {"type": "page_number", "base_page": 1, "total_path": "pages"},
    }
    resource = {"name": "items", "endpoint": endpoint, "write_disposition": SCD2}
    return rest_api_source({"client": {"base_url": url}, "resources": [resource]})


def export():
    import duckdb

    current = "SELECT * FROM catalog.items WHERE _dlt_valid_to IS NULL"
    duckdb.connect("store.duckdb").execute(f"COPY ({current}) TO 'items.jsonl' (FORMAT json)")


def load(kind, where, defaults=False):
    dlt.config["runtime.dlthub_telemetry"] = False
    if not defaults:
        dlt.config["data_writer.disable_compression"] = True
        dlt.config["data_writer.buffer_max_items"] = BATCH
    pipeline = dlt.pipeline(
        "bench",
        pipelines_dir="pipelines",
        destination=dlt.destinations.duckdb("store.duckdb"),
        dataset_name="catalog",
    )
    data = {"jsonl": from_jsonl, "parquet": from_parquet, "api": from_api}[kind](where)
    # Both load several times as fast as the default, which is INSERT statements.
    fastest = "parquet" if kind == "parquet" else "jsonl"
    pipeline.run(data, loader_file_format=None if defaults else fastest)


if __name__ == "__main__":
    export() if sys.argv[1] == "export" else load(*sys.argv[1:])
