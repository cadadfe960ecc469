# The figures on belief propagation with dense grids and large graphs, in about five minutes of one core.
# On a cluster (docs/workflow.md), raise n and replicates: the points already computed are kept.
#   uv run snakemake --configfile config/publication.yaml
seed: 1
studies:
  full_error_map:
    analysis: evolution
    model: symmetric
    mu: [1, 2, 3]
    degree: [10, null]
    alpha: {from: 0, to: 0.5, count: 41}
    epsilon: {from: 0, to: 1, count: 41}
  full_phase_diagram:
    analysis: threshold
    fraction: [0.001, 0.01]
    degree: [1000, null]
    alpha: {from: 0.01, to: 0.5, step: 0.01}
  full_simulation_symmetric:
    analysis: simulation
    model: symmetric
    mu: {from: 0.5, to: 6, step: 0.25}
    degree: [8, 20, 100]
    alpha: 0.3
    epsilon: 0.5
    n: 1e5
    replicates: 4
  full_simulation_hidden:
    analysis: simulation
    model: hidden
    lambda: {from: 0.2, to: 1, step: 0.1}
    fraction: 0.01
    degree: [50, 200]
    alpha: 0.3
    n: 1e5
    replicates: 4
  full_symmetry_breaking:
    analysis: simulation
    model: symmetric
    mu: {from: 1.5, to: 5, step: 0.25}
    degree: 20
    n: 1e5
    replicates: 4
  full_literal_algorithm:
    analysis: simulation
    model: symmetric
    mu: 3
    degree: 20
    alpha: 0.3
    epsilon: 0.5
    n: 1e5
    iterations: {from: 0, to: 20, step: 1}
    field: [true, false]
    replicates: 4
  full_exit_measured:
    analysis: exit
    model: hidden
    lambda: [0.3, 0.45]
    fraction: 0.01
    degree: 200
    alpha: 0.4
    n: 1e5
    replicates: 4
  full_threshold_by_size:
    analysis: simulation
    model: hidden
    lambda: {from: 0.3, to: 0.44, step: 0.02}
    fraction: 0.01
    degree: 200
    alpha: 0.4
    n: [1e4, 3e4, 1e5]
    replicates: 4
    plot: {y: information}
  full_label_budget:
    analysis: plan
    model: symmetric
    mu: [2, 3]
    degree: [8, 20]
    alpha: {from: 0, to: 0.48, step: 0.01}
    target_error: {from: 0.05, to: 0.3, step: 0.05}
