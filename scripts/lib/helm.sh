# Helm, for the tests of the chart.

# Exports SANDKEEP_HELM, the program that renders the chart.
ensure_helm() {
    [[ -z ${SANDKEEP_HELM:-} ]] || return 0
    if ! have micromamba; then
        warn "no micromamba on PATH: SKIPPING the tests of the Helm chart"
        return
    fi
    SANDKEEP_HELM=$(conda_environment helm kubernetes-helm=4)/bin/helm
    export SANDKEEP_HELM
}
