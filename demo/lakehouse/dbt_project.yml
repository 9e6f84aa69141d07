name: lakehouse
version: "1.0"
profile: lakehouse
