# The figures of Peixoto, "Parsimonious module inference in large networks", at its size and under its criterion.
#   uv run snakemake --configfile config/peixoto.yaml
# Fig. 3 needs two files in data/; docs/gallery.md says where to get them.
seed: 1
studies:
  # The paper states I = ln(B) / 6 (c = 0.43875) and a threshold at degree 6, which needs ln(B) / 3 (c = 0.60644).
  fig1_by_blocks: &planted
    analysis: mdl
    criterion: peixoto2013
    degree_corrected: false
    model: planted
    n: 1e4
    groups: 10
    c: [0.43875, 0.60644]
    degree: [5, 7, 10, 13, 15]
    groups_fixed: [1, 2, 4, 6, 8, 9, 10, 11, 12, 14, 16, 20]
  # Three prescribed structures on four blocks, in this order: bipartite pairs, core-periphery, assortative.
  fig1_structures:
    analysis: mdl
    criterion: peixoto2013
    degree_corrected: false
    model: blocks
    n: 1e4
    sizes: [0.25, 0.25, 0.25, 0.25]
    affinity:
      - [[1, 12, 1, 1], [12, 1, 1, 1], [1, 1, 1, 12], [1, 1, 12, 1]]
      - [[16, 5, 1, 0.3], [5, 0.3, 0.3, 0.3], [1, 0.3, 16, 5], [0.3, 0.3, 5, 0.3]]
      - [[20, 1, 1, 1], [1, 20, 1, 1], [1, 1, 20, 1], [1, 1, 1, 20]]
    degree: {from: 1, to: 10, step: 0.5}
  # The paper's criterion, and the default fit, which also sums over partitions.
  fig2_detectability:
    <<: *planted
    criterion: [peixoto2013, auto]
    c: {from: 0.1, to: 1, step: 0.025}
    degree: [4, 6, 10, 15]
    groups_fixed: null
    compare_bp: true
    plot: {series: criterion}
  fig2_thresholds:
    analysis: mdl_bounds
    groups: {from: 2, to: 1e5, count: 150, log: true}
    degree: {from: 2.1, to: 1e5, count: 150, log: true}
    plot: {x: groups}
  fig3_networks:
    analysis: mdl
    criterion: peixoto2013
    degree_corrected: [false, true]
    graph: [data/football.gml, data/polbooks.gml]
    truth: value
    groups_fixed: {from: 1, to: 16, step: 1}
    effort: 2
    plot: {kind: partition}
  # A stand-in for the IMDB network, which is not public: bipartite, heavy-tailed, and of the same size.
  fig4_stand_in:
    analysis: mdl
    criterion: peixoto2013
    model: bipartite
    n: 372787
    groups: 332
    c: 0.8
    degree: 10.13  # 9.725 once repeated edges between hubs are merged
    degree_exponent: 2.5
    plot: {kind: matrix, title: Stand-in for the IMDB network}
