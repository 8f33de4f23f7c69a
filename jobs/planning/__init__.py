"""Before freezing: writing a spec, checking it, and piloting it on the dev split."""
