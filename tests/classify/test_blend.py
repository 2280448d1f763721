

def test_class_corrections_are_a_newton_step_on_the_penalised_log_loss():
    random = np.random.default_rng(0)
    scores, targets = random.normal(size=(3000, 2, 3)).astype("f4"), random.integers(3, size=3000)
    scores[targets == 2, 1, 2] += 0.3
    logits = 0.1 * scores[:, 0]

    def loss(weights):
        moved = logits + np.einsum("rlc,lc->rc", scores, weights.reshape(2, 3))
        return special.logsumexp(moved, 1).sum() - moved[range(3000), targets].sum() + weights @ weights

    best = optimize.minimize(loss, np.zeros(6), method="Powell").x.reshape(2, 3)
    found = class_corrections(scores, targets, logits, 2.0)
    assert found == pytest.approx(best, abs=0.01)
    assert found.argmax() == 5
