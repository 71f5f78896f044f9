# A zz server. docs/bucket.md says how to run several with no shared disk.
FROM node:24-trixie-slim AS build
WORKDIR /source
COPY . .
RUN npm pack --pack-destination /tmp && npm install --global --prefix /opt/zz /tmp/zz-*.tgz

FROM node:24-trixie-slim
# Mirrors need the certificates and ssh. tini collects the gits that outlive their parents.
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates git git-lfs openssh-client tini \
  && rm -rf /var/lib/apt/lists/* \
  && install -d -o node -g node -m 700 /var/lib/zz
COPY --from=build /opt/zz /opt/zz
ENV PATH=/opt/zz/bin:$PATH ZZ_HOME=/var/lib/zz
USER node
VOLUME /var/lib/zz
EXPOSE 7420
HEALTHCHECK --interval=10s --start-period=60s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:7420/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["tini", "--", "zz"]
CMD ["serve", "--host", "0.0.0.0"]
