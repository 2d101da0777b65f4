"""The forgeries. Each module makes a `Fixture`, and decorates its edits with `Fixture.forgery`."""
