ARG NODE_IMAGE=node:26-slim

FROM ${NODE_IMAGE} AS build
ENV TURBO_TELEMETRY_DISABLED=1
WORKDIR /src
COPY . .
RUN npm ci --ignore-scripts --no-audit --no-fund && npm run build
# The workspaces are bundled into dist/, so only the root's dependencies stay.
RUN rm -rf node_modules && npm ci --omit=dev --workspaces=false --ignore-scripts --no-audit --no-fund

FROM ${NODE_IMAGE}
LABEL org.opencontainers.image.title="Statekeel" \
      org.opencontainers.image.description="The durable store that clusters of AI agents share" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /src/node_modules /opt/statekeel/node_modules
COPY --from=build /src/package.json /src/LICENSE /opt/statekeel/
COPY --from=build /src/dist /opt/statekeel/dist
RUN ln -s /opt/statekeel/dist/statekeel.js /usr/local/bin/statekeel && install -d -o 1000 -g 1000 -m 700 /data
# Off loopback, the server refuses to start without tokens.
ENV NODE_ENV=production STATEKEEL_HOST=0.0.0.0
# A number, so that Kubernetes can check runAsNonRoot.
USER 1000:1000
# The embedded store's default folder is under the working one.
WORKDIR /data
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["statekeel"]
CMD ["serve"]
