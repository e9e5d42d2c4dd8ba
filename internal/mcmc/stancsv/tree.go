package stancsv

import (
	"math"
	"strconv"
)

// A node is an argument: a value, a group of arguments, or a choice among groups.
type node struct {
	name     string
	children []*node
	isChoice bool

	// rule is nil for a group or a choice.
	rule            *rule
	standard, value string
	given           bool
	// unsupported, if set, says why only the standard value will do.
	unsupported string
}

// A rule says which values an argument takes.
type rule struct {
	words  string
	quoted bool // in JSON
	// check returns a value as it is printed, and whether it is valid.
	check func(string) (string, bool)
}

var (
	anyText = &rule{words: "any text", quoted: true, check: func(s string) (string, bool) { return s, true }}
	boolean = &rule{words: "true, false, 1, 0", check: func(s string) (string, bool) {
		b, err := strconv.ParseBool(s)
		return strconv.FormatBool(b), err == nil
	}}
	count    = whole("a whole number, 0 or more", 0, math.MaxInt32)
	natural  = whole("a whole number above 0", 1, math.MaxInt32)
	positive = number("a number above 0", func(x float64) bool { return x > 0 })
	unsigned = number("a number, 0 or more", func(x float64) bool { return x >= 0 })
)

func whole(words string, low, high int64) *rule {
	return &rule{words: words, check: func(s string) (string, bool) {
		n, err := strconv.ParseInt(s, 10, 64)
		return strconv.FormatInt(n, 10), err == nil && low <= n && n <= high
	}}
}

func number(words string, valid func(float64) bool) *rule {
	return &rule{words: words, check: func(s string) (string, bool) {
		x, err := strconv.ParseFloat(s, 64)
		return strconv.FormatFloat(x, 'g', -1, 64), err == nil && valid(x) && !math.IsInf(x, 0)
	}}
}

func value(name, standard string, r *rule) *node {
	return &node{name: name, standard: standard, value: standard, rule: r}
}

func group(name string, children ...*node) *node { return &node{name: name, children: children} }

// choice has its standard option first.
func choice(name string, options ...*node) *node {
	return &node{name: name, children: options, isChoice: true, standard: options[0].name, value: options[0].name}
}

func (n *node) refusing(why string) *node {
	n.unsupported = why
	return n
}

// newTree returns the arguments of CmdStan 2.39, with their defaults and in their order.
func newTree() *node {
	return group("",
		choice("method", sampleArguments(), optimizeArguments(), variationalArguments(),
			group("diagnose", choice("test", group("gradient", value("epsilon", "1e-06", positive), value("error", "1e-06", positive)))),
			group("generate_quantities", value("fitted_params", "", anyText), value("num_chains", "1", natural)),
			pathfinderArguments(),
			group("log_prob", value("unconstrained_params", "", anyText), value("constrained_params", "", anyText), value("jacobian", "true", boolean)),
			group("laplace", value("mode", "", anyText), value("jacobian", "true", boolean), value("draws", "1000", natural), value("calculate_lp", "true", boolean)),
		),
		value("id", "1", count),
		group("data", value("file", "", anyText)),
		value("init", "2", anyText),
		group("random", value("seed", "-1", whole("a whole number, or -1 for a random one", math.MinInt64, math.MaxInt64))),
		group("output",
			value("file", "output.csv", anyText),
			value("diagnostic_file", "", anyText).refusing("bayesq keeps no momenta or gradients"),
			value("refresh", "100", count),
			value("sig_figs", "8", whole("a whole number from 0 to 18, or -1 for the default", -1, 18)),
			value("profile_file", "profile.csv", anyText),
			value("save_cmdstan_config", "false", boolean),
		),
		value("num_threads", "1", whole("a whole number above 0, or -1 for all cores", -1, math.MaxInt32)),
	)
}

func sampleArguments() *node {
	const ownWarmup = "bayesq has its own warm-up"
	return group("sample",
		value("num_samples", "1000", count), value("num_warmup", "1000", count), value("save_warmup", "false", boolean), value("thin", "1", natural),
		group("adapt",
			value("engaged", "true", boolean),
			value("gamma", "0.05", positive).refusing(ownWarmup),
			value("delta", "0.8", number("a number between 0 and 1", func(x float64) bool { return 0 < x && x < 1 })),
			value("kappa", "0.75", positive).refusing(ownWarmup),
			value("t0", "10", positive).refusing(ownWarmup),
			value("init_buffer", "75", count).refusing(ownWarmup),
			value("term_buffer", "50", count).refusing(ownWarmup),
			value("window", "25", count).refusing(ownWarmup),
			value("save_metric", "false", boolean),
		),
		choice("algorithm",
			group("hmc",
				choice("engine", group("nuts", value("max_depth", "10", natural)), group("static", value("int_time", "6.28319", positive))).
					refusing("this executable runs NUTS; `bayesq mcmc sample --sampler hmc` has fixed trajectories"),
				choice("metric", group("diag_e"), group("unit_e"), group("dense_e")),
				value("metric_file", "", anyText),
				value("stepsize", "1", positive),
				value("stepsize_jitter", "0", unsigned).refusing("bayesq's NUTS keeps one step size"),
			),
			group("fixed_param"),
		),
		value("num_chains", "1", natural),
	)
}

// lineSearchArguments have tolerances that need no heeding, since a climb goes on for as long as it gains anything.
func lineSearchArguments(more ...*node) []*node {
	return append([]*node{
		value("init_alpha", "0.001", positive).refusing("bayesq chooses the first step from the gradient"),
		value("tol_obj", "1e-12", unsigned), value("tol_rel_obj", "10000", unsigned), value("tol_grad", "1e-08", unsigned),
		value("tol_rel_grad", "1e+07", unsigned), value("tol_param", "1e-08", unsigned),
	}, more...)
}

func optimizeArguments() *node {
	return group("optimize",
		choice("algorithm", group("lbfgs", lineSearchArguments(value("history_size", "5", natural))...), group("bfgs", lineSearchArguments()...), group("newton")),
		value("jacobian", "false", boolean), value("iter", "2000", natural), value("save_iterations", "false", boolean),
	)
}

func pathfinderArguments() *node {
	return group("pathfinder", lineSearchArguments(
		value("history_size", "5", natural), value("num_psis_draws", "1000", natural), value("num_paths", "4", natural),
		value("save_single_paths", "false", boolean).refusing("bayesq writes only the draws; with psis_resample=false those are of each path in turn"),
		value("psis_resample", "true", boolean), value("calculate_lp", "true", boolean), value("max_lbfgs_iters", "1000", natural),
		value("num_draws", "1000", natural), value("num_elbo_draws", "25", natural).refusing("bayesq always takes 25"),
	)...)
}

// variationalArguments are known so that the method is refused for itself, and not for one of them.
func variationalArguments() *node {
	return group("variational",
		choice("algorithm", group("meanfield"), group("fullrank")),
		value("iter", "10000", natural), value("grad_samples", "1", natural), value("elbo_samples", "100", natural), value("eta", "1", positive),
		group("adapt", value("engaged", "true", boolean), value("iter", "50", natural)),
		value("tol_rel_obj", "0.01", positive), value("eval_elbo", "100", natural), value("output_samples", "1000", count),
	)
}
