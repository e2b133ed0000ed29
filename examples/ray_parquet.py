"""Read a Parquet set of crops with Ray Data: python examples/ray_parquet.py CROPS.parquet OUTPUT_DIRECTORY"""

import argparse

import pyarrow
import ray

from rare_ocr import Reader

COLUMNS = pyarrow.schema({"reading": pyarrow.string(), "confidence": pyarrow.float64(), "error": pyarrow.string()})


class ReadCrops:
    def __init__(self, reader: Reader) -> None:
        self.reader = reader  # it pickles as its arguments, so each actor loads the model once

    def __call__(self, batch: pyarrow.Table) -> pyarrow.Table:
        images = (image["bytes"] if isinstance(image, dict) else image for image in batch["image"].to_pylist())
        rows = [
            {"reading": reading.text, "confidence": reading.confidence, "error": reading.error}
            for reading in self.reader.read_many(images)
        ]
        results = pyarrow.Table.from_pylist(rows, COLUMNS)
        batch = batch.drop_columns("image")
        return pyarrow.table(batch.columns + results.columns, batch.column_names + results.column_names)


def read_parquet(source: str, output_directory: str, *, overwrite: bool = False) -> None:
    # Ray's default mode appends, so a second run would duplicate every row.
    mode = ray.data.SaveMode.OVERWRITE if overwrite else ray.data.SaveMode.ERROR
    actor_count = max(1, int(ray.cluster_resources()["CPU"]) - 1)  # one core stays free for reading and writing files
    ray.data.read_parquet(source).map_batches(
        ReadCrops,
        fn_constructor_args=(Reader(threads=1),),
        batch_format="pyarrow",
        batch_size=256,
        num_cpus=1,
        compute=ray.data.ActorPoolStrategy(min_size=1, max_size=actor_count),
    ).write_parquet(output_directory, mode=mode)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("output_directory")
    parser.add_argument("--overwrite", action="store_true", help="delete the contents of an existing output_directory")
    arguments = parser.parse_args()
    ray.init()
    read_parquet(arguments.source, arguments.output_directory, overwrite=arguments.overwrite)
