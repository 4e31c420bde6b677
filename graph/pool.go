package graph

// PoolSize returns the number of nodes in a pool of the configuration file, or 0 if there is no such pool or file.
func (p *Params) PoolSize(name string) (int, error) {
	config, err := p.Config()
	if config == nil || err != nil {
		return 0, err
	}
	return len(config.NodesIn(name)), nil
}
