      # Before the checkout, so that no cargo configuration in a change has a say in the build.
      - id: cached
        uses: actions/cache/restore@v5
        with:
          path: ~/interlock
          key: interlock-ubuntu-24.04-${{ env.INTERLOCK_GIT }}-${{ env.INTERLOCK_REV }}
      - if: steps.cached.outputs.cache-hit != 'true'
        run: cargo install --locked --root ~/interlock --git "${INTERLOCK_GIT:?set it in this file}" --rev "$INTERLOCK_REV" cargo-interlock
      - if: steps.cached.outputs.cache-hit != 'true'
        uses: actions/cache/save@v5
        with:
          path: ~/interlock
          key: ${{ steps.cached.outputs.cache-primary-key }}
      - run: echo ~/interlock/bin >> "$GITHUB_PATH"
