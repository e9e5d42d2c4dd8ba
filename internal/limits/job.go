package limits

const (
	// JobFileBytes is the size of the largest job file.
	JobFileBytes = 4 << 20
	// JobValues is the most values in a job, once its YAML aliases are expanded.
	JobValues = 1 << 20
	// JobDepth is how deep the lists and maps of a job may nest.
	JobDepth = 32
	// NATSStoreBytes is the most bulk data that one job may keep in NATS itself.
	NATSStoreBytes = 4 << 30
)
