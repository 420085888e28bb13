package trace

// CheckNames returns an error for the first name that no trace can hold. It
// lets a host refuse a run before [Create] replaces an older trace.
func CheckNames(names ...string) error { return validateNames(names...) }
