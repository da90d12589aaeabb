"""The saved format: records, their archive, migrations and fingerprints."""
