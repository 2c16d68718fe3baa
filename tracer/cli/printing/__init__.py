"""The API's JSON, written for people."""
