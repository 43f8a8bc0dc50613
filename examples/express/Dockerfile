FROM node:22-slim
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --omit=dev
COPY app.js holdfast-store.js ./
USER node
ENV HOST=0.0.0.0
CMD ["node", "app.js"]
