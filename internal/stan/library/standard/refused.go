package standard

import (
	"strings"

	"github.com/bayesq/bayesq/internal/stan/library"
)

// refuse names the functions of Stan 2.39 that bayesq leaves out.
func refuse(t *library.Table) {
	for reason, names := range map[string]string{
		"bayesq has no complex numbers": `arg conj get_imag get_real norm polar proj to_complex
			fft fft2 inv_fft inv_fft2 complex_schur_decompose complex_schur_decompose_t complex_schur_decompose_u`,
		"its result is complex; for a symmetric matrix, add _sym to the name": "eigendecompose eigenvalues eigenvectors",
		"bayesq has no solver for differential-algebraic equations":           "dae dae_tol",
		"bayesq has no hypergeometric functions":                              "hypergeometric_1F0 hypergeometric_2F1 hypergeometric_3F2 hypergeometric_pFq",
		"bayesq has no embedded Laplace approximation; sample the latent variables": `generate_laplace_options
			laplace_marginal laplace_marginal_tol laplace_latent_rng laplace_latent_tol_rng`,
	} {
		t.Refuse(reason, strings.Fields(names)...)
	}
	reason, _ := t.Refusal("laplace_marginal")
	for _, likelihood := range []string{"bernoulli_logit", "neg_binomial_2_log", "poisson_log"} {
		for _, form := range []string{"_", "_tol_"} {
			t.Refuse(reason, "laplace_marginal"+form+likelihood+"_lpmf", "laplace_latent"+form+likelihood+"_rng")
		}
	}
}
