"""R's formula language: parsing, term algebra and the evaluation of variables."""
