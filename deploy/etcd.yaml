# For the etcd inside Compose's Milvus. Without compaction it keeps every revision, until it is full and takes no write.
auto-compaction-mode: revision
auto-compaction-retention: "1000"
quota-backend-bytes: 4294967296
