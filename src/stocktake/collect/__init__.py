"""The ways in: each stages observations for the pipeline to decide on."""
